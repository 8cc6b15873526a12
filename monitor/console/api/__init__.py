"""The answers of the JSON API. Each is a plain function of a site and a query, which the report can call too."""
