// Renders the dashboard's charts, and refreshes the statistics while the page is visible.
(() => {
  const REFRESH_INTERVAL_MILLISECONDS = 10_000;
  // Readable on both the light and the dark theme.
  const TEXT_COLOR = "#8b93a1";
  const GRID_COLOR = "#8b93a126";

  const formatNumber = (value, options) => value.toLocaleString("en", { maximumSignificantDigits: 3, ...options });
  const FORMATTERS_BY_UNIT = {
    count: (value) => value.toLocaleString("en"),
    money: (value) => formatNumber(value),
    ratio: (value) => formatNumber(value, { style: "percent" }),
    seconds: (value) => {
      const [unit, unitSeconds] = value >= 7200 ? ["h", 3600] : value >= 120 ? ["min", 60] : ["s", 1];
      return `${formatNumber(value / unitSeconds)} ${unit}`;
    },
  };

  // By default Chart.js puts ticks at round numbers of seconds, which are formatted as, for example, 8.33 min.
  function computeTickStepSeconds(datasets) {
    const maxSeconds = Math.max(0, ...datasets.flatMap(({ data }) => data));
    if (maxSeconds < 120) return undefined;
    const steps = [60, 120, 300, 600, 1200, 1800, 3600, 7200, 21_600, 43_200];
    return steps.find((step) => step * 4 >= maxSeconds) ?? 86_400 * Math.ceil(maxSeconds / 4 / 86_400);
  }

  function createChart(canvas, { unit, labels, datasets }) {
    const formatValue = FORMATTERS_BY_UNIT[unit];
    const isEmpty = datasets.every(({ data }) => !data.some(Boolean));
    return new Chart(canvas, {
      data: {
        labels,
        datasets: datasets.map(({ color, ...dataset }) => ({
          ...dataset,
          stack: dataset.type === "bar" ? "bars" : dataset.label,
          backgroundColor: color,
          borderColor: color,
          borderWidth: dataset.type === "bar" ? 0 : 2,
          // A point between two nulls has no line segment, so it needs a visible radius.
          pointRadius: dataset.data.map((_, index, values) =>
            values[index - 1] == null && values[index + 1] == null ? 3 : 0,
          ),
        })),
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        plugins: {
          legend: { position: "bottom", labels: { color: TEXT_COLOR, boxWidth: 8, boxHeight: 8 } },
          tooltip: {
            filter: ({ raw }) => raw !== null,
            callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${formatValue(raw)}` },
          },
        },
        scales: {
          x: { stacked: true, grid: { display: false }, ticks: { color: TEXT_COLOR, maxRotation: 0, maxTicksLimit: 5 } },
          y: {
            stacked: true,
            min: 0,
            max: unit === "ratio" || isEmpty ? 1 : undefined,
            border: { display: false },
            grid: { color: GRID_COLOR },
            ticks: {
              color: TEXT_COLOR,
              maxTicksLimit: 5,
              precision: unit === "count" ? 0 : undefined,
              stepSize: unit === "seconds" ? computeTickStepSeconds(datasets) : undefined,
              callback: formatValue,
            },
          },
        },
      },
    });
  }

  let charts = [];

  function renderCharts() {
    charts.forEach((chart) => chart.destroy());
    const chartData = JSON.parse(document.getElementById("chart-data")?.textContent ?? "[]");
    const canvases = document.querySelectorAll(".dashboard canvas");
    charts = chartData.map((chart, index) => createChart(canvases[index], chart));
  }

  async function refreshStatistics() {
    if (!document.hidden) {
      const updatedElement = await fetch(location.href, { signal: AbortSignal.timeout(REFRESH_INTERVAL_MILLISECONDS) })
        .then((response) => response.text())
        .then((html) => new DOMParser().parseFromString(html, "text/html").getElementById("statistics"))
        .catch(() => null);
      document.getElementById("stale-warning").hidden = Boolean(updatedElement);
      if (updatedElement) {
        document.getElementById("statistics").replaceWith(updatedElement);
        renderCharts();
      }
    }
    setTimeout(refreshStatistics, REFRESH_INTERVAL_MILLISECONDS);
  }

  document.querySelector(".dashboard .filters")?.addEventListener("change", (event) => event.currentTarget.submit());
  if (document.getElementById("statistics")) {
    renderCharts();
    setTimeout(refreshStatistics, REFRESH_INTERVAL_MILLISECONDS);
  }
})();
