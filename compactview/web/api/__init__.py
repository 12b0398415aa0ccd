"""The HTTP API, built with django-ninja. The names of its schema classes are public, through the OpenAPI schema."""
