def measure_firing(levels, level, layer, job):
    raise NotImplementedError
