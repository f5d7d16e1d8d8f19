"""The kinds of structure that an interview can learn, each in a folder."""
