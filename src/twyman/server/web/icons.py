"""Line icons on a grid of 16. Each stands beside a word, so screen readers skip it."""

from markupsafe import Markup

_RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5"
_PATHS = {
    "flask": "M5.5 2h5M6.5 2v4L2.8 12.5A1 1 0 0 0 3.7 14h8.6a1 1 0 0 0 .9-1.5L9.5 6V2M4.3 10h7.4",
    "chart": "M3 13.5v-5M8 13.5v-11M13 13.5v-8",
    "trend": "M1.5 12L6 7.5L9 10.5L14.5 4.5M10.5 4.5h4v4",
    "upload": "M8 10.5v-8M4.8 5.5L8 2.3l3.2 3.2M2.5 10.5v3h11v-3",
    "download": "M8 2.5v8M4.8 7.5L8 10.7l3.2-3.2M2.5 10.5v3h11v-3",
    "flag": "M3.5 14.5v-12h9.5l-2 3.25l2 3.25h-9.5",
    "layers": "M8 2l6.5 3.5L8 9L1.5 5.5zM1.5 10L8 13.5l6.5-3.5",
    "pulse": "M1.5 8h3L6.5 3l3 10l2-5h3",
    "bolt": "M9 1.5L3 9h4.5L7 14.5L13 7H8.5z",
    "search": "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 1 0 0-9M10.3 10.3L14 14",
    "key": "M5 8a3 3 0 1 0 0 6a3 3 0 1 0 0-6M7.2 8.8L13.5 2.5M11.5 4.5l2 2",
    "list": "M5.5 4h8.5M5.5 8h8.5M5.5 12h8.5M2.2 4h.1M2.2 8h.1M2.2 12h.1",
    "person": "M8 2.2a2.8 2.8 0 1 0 0 5.6a2.8 2.8 0 1 0 0-5.6M2.8 14a5.2 3.8 0 0 1 10.4 0",
    "box": "M8 1.7l5.7 3v6.6L8 14.3l-5.7-3V4.7zM2.3 4.7L8 7.8l5.7-3.1M8 7.8v6.5",
    "bell": "M4 7a4 4.5 0 0 1 8 0v2.5l1.5 2h-11l1.5-2zM6.5 14h3",
    "check": "M3 8.5L6.5 12L13 4.5",
    "cross": "M4 4l8 8M12 4l-8 8",
    "plus": "M8 3v10M3 8h10",
    "minus": "M3.5 8h9",
    "down": "M8 3v10M4 9l4 4l4-4",
    "warning": "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
    "info": f"{_RING}M8 7.5V11M8 5v.1",
    "clock": f"{_RING}M8 4.5V8l2.3 1.5",
    "ban": f"{_RING}M3.6 3.6l8.8 8.8",
    "play": "M4.5 3l8.5 5l-8.5 5z",
    "pause": "M5.5 3.5v9M10.5 3.5v9",
    "stop": "M3.8 3.8h8.4v8.4H3.8z",
    "pencil": "M2.5 13.5l.7-3.2l8-8l2.5 2.5l-8 8z",
    "copy": "M5.5 5.5h8v8h-8zM2.5 10.5v-8h8",
    "lock": "M3.5 7h9v7h-9zM5.5 7V4.5a2.5 2.5 0 0 1 5 0V7",
    "eye": "M1.5 8Q8-1 14.5 8Q8 17 1.5 8M8 6.5a1.5 1.5 0 1 0 0 3a1.5 1.5 0 1 0 0-3",
    "repeat": "M13.5 8a5.5 5.5 0 1 1-1.8-4.1M12.5 1.5v3h-3",
    "menu": "M2 4h12M2 8h12M2 12h12",
    "chevron": "M4.5 6.5L8 10l3.5-3.5",
    "interval": "M2 5v6M14 5v6M2 8h12M9.5 6.5a1.5 1.5 0 1 0 0 3a1.5 1.5 0 1 0 0-3",
}


def icon(name: str) -> Markup:
    return Markup(f'<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="{_PATHS[name]}"/></svg>')
