"""The pages under Costs."""
