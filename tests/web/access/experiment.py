_PATH = "/app/{environment}/experiments/{key}"
_READ = ["", "/standing", "/results", "/timeline", "/plan", "/export", "/metric", "/drawings/{job_id}"]
_OWNED = ["pause", "resume", "share", "stop", "restart", "ship", "replicate", "reveal", "decide"]

OWNED = [f"POST {_PATH}/{name}" for name in _OWNED]
NEEDS = {f"GET {_PATH}{part}": "viewer" for part in _READ} | dict.fromkeys(
    [*OWNED, f"POST {_PATH}/note", f"POST {_PATH}/refresh"], "experimenter"
)
