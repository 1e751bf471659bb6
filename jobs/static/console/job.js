// Polls the page of a job that is in progress. Polling stops once the job ends or needs an operator, so that a
// decision always refers to the state that the operator read.
(() => {
  const INITIAL_POLL_INTERVAL_MILLISECONDS = 1000;
  const MAX_POLL_INTERVAL_MILLISECONDS = 10_000;

  const isUserInteracting = (jobElement) =>
    [...jobElement.querySelectorAll("textarea")].some((field) => field.value || field === document.activeElement) ||
    jobElement.querySelector(".c-timeline details[open]") ||
    !document.getSelection().isCollapsed;

  function schedulePoll(intervalMilliseconds) {
    const jobElement = document.querySelector("#job[data-auto-refresh]");
    if (!jobElement) return;
    setTimeout(async () => {
      if (!document.hidden && !isUserInteracting(jobElement)) {
        const signal = AbortSignal.timeout(MAX_POLL_INTERVAL_MILLISECONDS);
        const updatedElement = await fetch(location.href, { signal })
          .then((response) => response.text())
          .then((html) => new DOMParser().parseFromString(html, "text/html").getElementById("job"))
          .catch(() => null);
        const hasChanged = updatedElement && updatedElement.textContent !== jobElement.textContent;
        if (hasChanged && !isUserInteracting(jobElement)) jobElement.replaceWith(updatedElement);
      }
      schedulePoll(Math.min(intervalMilliseconds * 1.5, MAX_POLL_INTERVAL_MILLISECONDS));
    }, intervalMilliseconds);
  }

  schedulePoll(INITIAL_POLL_INTERVAL_MILLISECONDS);
})();
