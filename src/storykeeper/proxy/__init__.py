"""The proxy. A request passes once through `read`, `align`, `ingest`, `filter` and `inject`."""
