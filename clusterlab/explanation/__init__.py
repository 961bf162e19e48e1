"""Explain clusters with names, profiles, sentences, rules and representative rows."""
