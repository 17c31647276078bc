add_custom_target(mechgraph DEPENDS base parallel storage hub text model)
