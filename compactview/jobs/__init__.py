"""What a server does in the background: analysis, alerts, retention, trials and watching files."""
