set_lockin(time_constant_ms = 10)
prompt("first")
prompt("second")
note("filter %s" % set_lockin().time_constant_ms)
