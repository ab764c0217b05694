"""What can be read off the words of a message, with no model."""
