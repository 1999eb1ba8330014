"""A whole run on a bundled project, from recorded model replies."""
