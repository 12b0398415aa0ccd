"""Simulated API clients that play a story and record the requests and responses that it would have caused."""
