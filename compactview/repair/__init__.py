"""From a finding to the next request: better instructions, a trial of them, and a way to resume."""
