"""Who may do what. An app of its own, so that commands which only import or report need not load accounts."""
