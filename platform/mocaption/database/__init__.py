"""The caption database."""
