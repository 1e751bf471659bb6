from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from botplatform import flower_proxy
from jobs.admin import error_pages
from jobs.monitoring import metrics

admin.autodiscover()

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("metrics", metrics.serve_metrics, name="metrics"),
    path("api/", include("jobs.api.urls")),
    path("flower/", flower_proxy.forward_request, name="flower"),
    re_path(r"^flower/.", flower_proxy.forward_request),
]

handler400 = error_pages.handle_bad_request
handler403 = error_pages.handle_forbidden
handler404 = error_pages.handle_not_found
handler500 = error_pages.handle_server_error
