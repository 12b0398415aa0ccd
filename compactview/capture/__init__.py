"""What runs inside other people's programs. It needs neither Django nor the rest of compactview."""
