"""Plain array functions. Nothing here knows about Spark."""
