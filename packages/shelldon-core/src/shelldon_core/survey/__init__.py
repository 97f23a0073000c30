"""The throwaway process that finds plugins, imports each in a child of its own, and reports them as data."""
