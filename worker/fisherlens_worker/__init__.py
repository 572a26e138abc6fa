"""The rq worker and its tasks."""
