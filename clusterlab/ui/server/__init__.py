"""Session management and scheduling. No page's content depends on them."""
