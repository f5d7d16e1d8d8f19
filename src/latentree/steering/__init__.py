"""Structural Query-by-Committee: the protocol, question selection and the journal."""
