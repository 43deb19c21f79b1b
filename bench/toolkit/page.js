// Draws the charts that page.c describes. The three lists follow the enums of page.h.
"use strict";

const style = getComputedStyle(document.documentElement);
const colourOf = (name) => style.getPropertyValue("--" + name).trim();
const COLOURS = ["blue", "orange", "green", "purple", "grey"].map(colourOf);

const binary = (suffix) =>
    ["KiB", "MiB", "GiB", "TiB"].map((name, i) => [" " + name + suffix, 1024 ** (i + 1)]);
const UNITS = [
    { scales: [["", 1]], base: 10, least: 1 },
    { scales: binary(""), base: 2, binary: true },
    { scales: [[" µs", 1e-6], [" ms", 1e-3], [" s", 1]], base: 10 },
    { scales: binary("/s"), base: 2, binary: true },
    { named: true },
];

const line = { showLine: true, pointRadius: 0, pointStyle: "line", borderWidth: 1.25 };
const LOOKS = [
    line,
    { ...line, fill: "origin", borderWidth: 1, wash: "30" },
    { ...line, borderDash: [5, 4] },
    { pointRadius: 2.5, borderWidth: 0, wash: "b0" },
    { pointRadius: 8, pointHoverRadius: 10, pointStyle: "rectRot", order: -1 },
    { type: "bar", pointStyle: "rect", wash: "c0" },
    { ...line, pointRadius: 2, pointStyle: "circle", borderWidth: 1.5 },
];

function format(value, unit, digits) {
    if (value === 0) return "0";
    const fits = unit.scales.filter(([, scale]) => Math.abs(value) >= scale * 0.9999);
    const [name, scale] = fits.pop() ?? unit.scales[0];
    return (value / scale).toLocaleString("en", { maximumSignificantDigits: digits }) + name;
}

// Chart.js's own ticks are not round in KiB or MiB, nor on an axis that ends where the data does.
function roundTicks(scale, unit, widen) {
    const least = (scale.max - scale.min) / (widen ? 5 : 8);
    const base = unit.binary ? 2 : 10;
    const power = base ** Math.floor(Math.log(least) / Math.log(base));
    const step = Math.max(power * [1, 2, 5, 10].find((n) => n * power >= least), unit.least ?? 0);
    if (widen) scale.max = step * Math.ceil(scale.max / step);
    const first = Math.ceil(scale.min / step);
    const length = Math.min(Math.floor(scale.max / step + 1e-9) - first + 1, 9);
    scale.ticks = Array.from({ length }, (_, i) => ({ value: (first + i) * step }));
}

function powerTicks(scale, base) {
    const exponent = (value) => Math.log(value) / Math.log(base);
    const first = Math.floor(exponent(scale.min) + 1e-9);
    const last = Math.max(Math.ceil(exponent(scale.max) - 1e-9), first + 1);
    [scale.min, scale.max] = [base ** first, base ** last];
    scale.ticks = Array.from({ length: last - first + 1 }, (_, i) => ({ value: base ** (first + i) }));
}

function scaleOf(axis, isX) {
    const unit = UNITS[axis.unit];
    const title = { display: !!axis.title, text: axis.title };
    if (unit.named) return { type: "category", title, offset: true, grid: { display: false } };
    const ticks = { maxRotation: 0, autoSkipPadding: 16, callback: (value) => format(value, unit, 6) };
    const common = { title, ticks, bounds: "data" };
    if (axis.logarithmic)
        return { ...common, type: "logarithmic", afterBuildTicks: (s) => powerTicks(s, unit.base) };
    const afterBuildTicks = (scale) => roundTicks(scale, unit, !isX);
    const span = axis.to > axis.from ? { min: axis.from, max: axis.to } : {};
    return { ...common, ...span, type: "linear", beginAtZero: !isX, afterBuildTicks };
}

function datasetOf(series, chart) {
    const look = LOOKS[series.look];
    const drawable = ([x, y]) => (x > 0 || !chart.x.logarithmic) && (y > 0 || !chart.y.logarithmic);
    const point = ([x, y, note]) => (UNITS[chart.x.unit].named ? { x: note, y } : { x, y, note });
    return {
        ...look,
        label: series.name,
        data: series.points.filter(drawable).map(point),
        borderColor: COLOURS[series.colour],
        backgroundColor: COLOURS[series.colour] + (look.wash ?? ""),
        clip: false,
    };
}

function draw(canvas, chart) {
    const datasets = chart.series.map((s) => datasetOf(s, chart)).filter((set) => set.data.length);
    const show = (value, axis) => (UNITS[axis.unit].named ? value : format(value, UNITS[axis.unit], 4));
    const callbacks = {
        title: ([{ raw }]) => raw.note?.split(" ") ?? "",
        label: ({ dataset, raw }) => `${dataset.label}: ${show(raw.y, chart.y)} at ${show(raw.x, chart.x)}`,
    };
    new Chart(canvas, {
        type: "scatter",
        data: { datasets },
        options: {
            animation: false,
            maintainAspectRatio: false,
            interaction: { mode: "nearest", intersect: false },
            scales: { x: scaleOf(chart.x, true), y: scaleOf(chart.y, false) },
            plugins: {
                legend: { align: "end", labels: { usePointStyle: true, boxWidth: 8, boxHeight: 8 } },
                tooltip: { callbacks },
            },
        },
    });
}

Chart.defaults.color = colourOf("faint");
Chart.defaults.borderColor = colourOf("rule");
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
const canvases = document.querySelectorAll("canvas");
JSON.parse(document.getElementById("charts").textContent).forEach((chart, i) => draw(canvases[i], chart));
