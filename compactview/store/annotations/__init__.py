"""What people add to a project: marks, mutes, pins and trials."""
