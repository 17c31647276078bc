add_custom_target(mechgraph DEPENDS text hub storage)
