_ONE = "/app/{environment}/experiments/{key}"

OWNED = [
    f"GET {_ONE}/edit",
    f"POST {_ONE}/edit",
    f"POST {_ONE}/start/check",
    f"POST {_ONE}/start",
    f"POST {_ONE}/start/cancel",
]
NEEDS = dict.fromkeys(OWNED, "experimenter") | {
    "GET /app/{environment}/new": "experimenter",
    "POST /app/{environment}/new": "experimenter",
    "POST /app/{environment}/calculator": "experimenter",
    "GET /app/{environment}/import": "experimenter",
    "POST /app/{environment}/import": "experimenter",
    f"GET {_ONE}/twyman.yaml": "viewer",
    f"GET {_ONE}/start": "viewer",
    f"POST {_ONE}/start/approve": "experimenter",
}
