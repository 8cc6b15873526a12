FROM python:3.11.13-slim-bookworm

# Numba loads a cached kernel only from a folder that it may write to.
ENV NUMBA_CACHE_DIR=/var/cache/line-monitor \
    MONITOR_CONFIG=/etc/line-monitor/monitor.toml \
    MONITOR_HTTP_BIND=0.0.0.0:6066 \
    PYTHONUNBUFFERED=1

RUN useradd --uid 10001 --create-home --home-dir /var/lib/line-monitor monitor \
    && install -d -o monitor /var/cache/line-monitor

# The libraries have a layer of their own, which a change to the source leaves alone.
COPY deploy/requirements.txt /usr/src/line-monitor/
RUN pip install --no-cache-dir --requirement /usr/src/line-monitor/requirements.txt

COPY pyproject.toml README.md /usr/src/line-monitor/
COPY monitor /usr/src/line-monitor/monitor
RUN pip install --no-cache-dir --no-deps /usr/src/line-monitor && pip check

USER 10001
WORKDIR /var/lib/line-monitor
# The console starts with no user.
RUN install -m 600 /dev/null /var/lib/line-monitor/users
COPY --chown=10001 deploy/compile_kernel.py /usr/src/line-monitor/
# -P keeps the source beside the script from hiding the installed package.
RUN python -P /usr/src/line-monitor/compile_kernel.py

EXPOSE 6066 8070
ENTRYPOINT ["monitor"]
CMD ["run"]
