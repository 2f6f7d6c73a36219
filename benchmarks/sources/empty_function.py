"""The least that a tick on Firestore could import."""

import functions_framework.aio
import google.cloud.firestore_v1.services.firestore  # noqa: F401
import pydantic  # noqa: F401


@functions_framework.aio.http
async def tick(request):
    return {}
