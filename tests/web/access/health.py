NEEDS = {
    "GET /app/{environment}/health": "viewer",
    "POST /app/{environment}/health/test": "experimenter",
    "GET /app/{environment}/scheduler": "viewer",
    "GET /app/{environment}/alerts": "viewer",
    "POST /app/{environment}/alerts/test": "admin",
    "POST /app/{environment}/alerts/retry": "admin",
}
