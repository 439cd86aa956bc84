"""Tells chat, mail or a webhook when a finding starts and when it ends."""
