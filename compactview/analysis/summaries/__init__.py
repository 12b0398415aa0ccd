"""What a summary states, and what it ought to carry over besides the words of the user."""
