"""The peers' crawlers. They run in the peers' own environment, without crawlerproj."""
