"""Plain data shared by every layer. Nothing here touches a host."""
