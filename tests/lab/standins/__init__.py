"""Stand-ins for the vendor's tools. They start often, so they import little."""
