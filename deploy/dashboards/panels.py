"""The few kinds of panel that the dashboards are made of."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, statetimeline, table, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")
TRACK = "machine, characteristic, stream, profile, product"
MACHINE_PAGE = "/d/line-monitor-machine?${datasource:queryparam}&${__url_time_range}&var-machine="
# In order of severity. A verdict that a profile has named itself is an "other fault".
COLOURS = {
    "good": "green",
    "other fault": "orange",
    "drifting": "yellow",
    "bad": "red",
    "blind": "blue",
    "broken": "purple",
}


class Line(NamedTuple):
    query: str
    legend: str
    dashed: bool = False
    colour: str | None = None


class Column(NamedTuple):
    query: str
    title: str
    unit: str = "short"


def board(name: str, title: str, about: str, variables: Sequence[Any], parts: Sequence[Any]) -> model.Dashboard:
    """`parts` are panels, and the titles of rows."""
    links = _link("Dashboards").type(model.DashboardLinkType.DASHBOARDS).tags(["line-monitor"])
    page = dashboard.Dashboard(title).uid(f"line-monitor-{name}").description(about).tags(["line-monitor"])
    page.time("now-30m", "now").refresh("10s").tooltip(model.DashboardCursorSync.CROSSHAIR).link(links.keep_time(True))
    page.variables([dashboard.DatasourceVariable("datasource").label("Source").type("prometheus"), *variables])
    for number, part in enumerate(parts, 1):
        if isinstance(part, str):
            page.with_row(dashboard.Row(part).id(number))
        else:
            page.with_panel(part.id(number))
    return page.build()


def choice(label: str, among: str, many: bool = True) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(label).label(label.capitalize()).datasource(SOURCE)
    variable.query(f"label_values({among}, {label})").refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
    variable.sort(model.VariableSort.NATURAL_ASC)
    if many:
        # ".*" also matches tracks that lack the label, and stays short however many values there are.
        variable.multi(True).include_all(True).all_value(".*").current(model.VariableOption(True, "All", "$__all"))
    return variable


def graph(title: str, about: str, unit: str, *lines: Line, width: int = 12) -> timeseries.Panel:
    panel = _panel(timeseries.Panel(), title, about, unit, width, 8).fill_opacity(0).line_width(2)
    panel.legend(_legend()).tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI))
    for letter, line in zip(ascii_uppercase, lines, strict=False):
        panel.with_target(_query(line.query, letter).legend_format(line.legend).range())
        looks = [model.DynamicConfigValue("custom.lineStyle", {"fill": "dash", "dash": [8, 8]})] if line.dashed else []
        if looks := looks + (colour(line.colour) if line.colour else []):
            panel.override_by_query(letter, looks)
    return panel


def number(title: str, about: str, query: str, unit: str = "short", alarm: str = "text") -> stat.Panel:
    """One present value, which takes the colour `alarm` from 1 upwards."""
    steps = [model.Threshold(None, "text"), model.Threshold(1, alarm)]
    panel = _panel(stat.Panel(), title, about, unit, 4, 4).with_target(_query(query, "A").instant())
    panel.thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
    return panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"])).graph_mode(
        options.BigValueGraphMode.NONE
    )


def listing(title: str, about: str, empty: str, *columns: Column, width: int = 12) -> table.Panel:
    """A row for each set of labels, sorted by the first column from the largest down."""
    panel = _panel(table.Panel(), title, about, "string", width, 9)  # or machine 1007 would read "1.01 K"
    panel.no_value(empty)
    names = {}
    for letter, column in zip(ascii_uppercase, columns, strict=False):
        panel.with_target(_query(column.query, letter).instant().format(PromQueryFormat.TABLE))
        names[f"Value #{letter}" if len(columns) > 1 else "Value"] = column.title
        panel.override_by_name(column.title, [model.DynamicConfigValue("unit", column.unit)])
    order = {name: at for at, name in enumerate(["machine", "verdict", "hypothesis", "characteristic", "stream"])}
    tidy = {"excludeByName": {"Time": True}, "indexByName": order, "renameByName": names}
    panel.with_transformation(model.DataTransformerConfig("merge", options={}))
    panel.with_transformation(model.DataTransformerConfig("organize", options=tidy))
    # The text for an empty table would otherwise fill every empty cell as well.
    panel.override_by_regexp(".*", [model.DynamicConfigValue("noValue", " ")])
    link = {"title": "Open the machine", "url": MACHINE_PAGE + "${__value.raw:percentencode}"}
    panel.override_by_name("machine", [model.DynamicConfigValue("links", [link])])
    shades = model.ValueMap({name: model.ValueMappingResult(color=shade) for name, shade in COLOURS.items()})
    cell = model.DynamicConfigValue("custom.cellOptions", {"type": "color-text"})
    panel.override_by_name("verdict", [model.DynamicConfigValue("mappings", [shades]), cell, *colour("text")])
    return panel.sort_by([common.TableSortByFieldState().display_name(columns[0].title).desc(True)])


def timeline(title: str, about: str, by: str, legend: str, only: str, among: str = "") -> statetimeline.Panel:
    """The worst verdict for each `by`. Grafana's states are numbers, so a verdict becomes its place in COLOURS."""
    named = [f'{at} * monitor_verdict{{{only}, verdict="{name}"}}' for at, name in enumerate(COLOURS) if at > 1]
    worst = " or ".join(f"max by ({by}) ({term})" for term in [*reversed(named), f"sgn(monitor_gravity{{{only}}})"])
    states = {str(at): model.ValueMappingResult(*state, index=at) for at, state in enumerate(COLOURS.items())}
    panel = _panel(statetimeline.Panel(), title, about, "none", 24, 12).mappings([model.ValueMap(states)])
    panel.with_target(_query(f"({worst}) {among}".strip(), "A").legend_format(legend).range())
    panel.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("text"))
    panel.data_links([_link("Open the machine").url(MACHINE_PAGE + "${__field.labels.machine:percentencode}")])
    return panel.show_value(options.VisibilityMode.NEVER).legend(_legend())


def colour(name: str) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": name})]


def growth(series: str, by: str) -> str:
    """The pace of a track's durable count. Workers are merged first: rate() would take a hand-over for a restart."""
    return f"clamp_min(deriv((max by ({by}) ({series}))[$__rate_interval:10s]), 0)"


def _panel(panel: Any, title: str, about: str, unit: str, width: int, height: int) -> Any:
    return panel.title(title).description(about).unit(unit).datasource(SOURCE).span(width).height(height)


def _link(title: str) -> dashboard.DashboardLink:
    link = dashboard.DashboardLink(title)
    link.build().placement = None  # the SDK's default hides the link in a menu
    return link


def _query(expression: str, letter: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).expr(expression).ref_id(letter)


def _legend() -> common.VizLegendOptions:
    legend = common.VizLegendOptions().show_legend(True).display_mode(options.LegendDisplayMode.LIST)
    return legend.placement(options.LegendPlacement.BOTTOM)
