NEEDS = {
    "GET /app/{environment}/metrics": "viewer",
    "GET /app/{environment}/metrics/{name:path}": "viewer",
    "GET /app/{environment}/new-metric": "experimenter",
    "POST /app/{environment}/new-metric": "experimenter",
    "GET /app/{environment}/edit-metric/{name:path}": "experimenter",
    "POST /app/{environment}/edit-metric/{name:path}": "experimenter",
    "GET /app/{environment}/metric-work/{job_id}": "experimenter",
}
