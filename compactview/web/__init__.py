"""The dashboard and the HTTP API. Views read through `reports` and make changes through `store`."""
