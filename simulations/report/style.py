"""The reports' style sheet."""

from parkfed.orchestrator.charts.svg import FONT, INK, MUTED, RULE

STYLE = (
    f":root {{ --ink: {INK}; --muted: {MUTED}; --rule: {RULE}; font-family: {FONT} }}"
    + """
* { box-sizing: border-box; print-color-adjust: exact }
body { max-width: 76rem; margin: 0 auto; padding: 3rem clamp(1rem, 4vw, 2.5rem);
  color: var(--ink); background: white; font-size: 15px; line-height: 1.5;
  overflow-wrap: break-word }
h1 { margin: 0; font-size: 2rem; line-height: 1.2; letter-spacing: -.02em }
h2 { margin: 0; font-size: 1.2rem }
p { max-width: 50rem; margin: .35rem 0 1.25rem; color: var(--muted) }
.brand { margin: 0 0 .4rem; color: #0b62a4; font-weight: 600; letter-spacing: .04em }
section { margin-top: 2.5rem; padding-top: 1.75rem; border-top: 1px solid var(--rule) }

.cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(13rem, 1fr)); gap: 1rem;
  margin-top: 2rem }
article { padding: 1.1rem 1.25rem; border-radius: 8px; background: #f4f6f9 }
article h2 { color: var(--muted); font-size: .85rem; font-weight: 500 }
article strong { display: block; margin: .2rem 0; font-size: 1.35rem; line-height: 1.3 }
article p { margin-bottom: 0; font-size: .9rem }

.exhibits { display: flex; flex-wrap: wrap; gap: 1.25rem 2rem; align-items: center;
  overflow-x: auto }
.exhibits .scroll { flex: auto }
.exhibits svg { flex: 1 1 18rem; min-width: 0; max-width: 26rem; height: auto }
.exhibits .wide { flex-basis: 100%; min-width: 32rem; max-width: 46rem }
.legend { display: flex; flex-wrap: wrap; gap: .25rem 1.25rem; margin: 0 0 1.25rem; padding: 0;
  list-style: none; font-size: .85rem }
.legend li { min-width: 0; cursor: pointer }
.legend svg { margin-right: .45rem }

.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: .875rem; font-variant-numeric: tabular-nums }
th { color: var(--muted); font-weight: 500 }
.list { width: 100% }
.list :is(th, td) { padding: .4rem .6rem; border-bottom: 1px solid var(--rule);
  text-align: right; white-space: nowrap }
.list th { border-bottom-color: var(--muted) }
.list .text { text-align: left; white-space: normal }
.list :is(th, td):first-child { padding-left: 0 }

details { border-bottom: 1px solid var(--rule) }
summary { padding: .45rem 0; cursor: pointer; font-weight: 500 }
details .scroll { max-height: 44rem; margin-bottom: 1rem }
.matrix { font-size: .8rem; white-space: nowrap }
.matrix th { position: sticky; left: 0; padding: .3rem .6rem .3rem 0; background: white;
  text-align: right }
.matrix thead th { top: 0; left: auto; padding: .4rem 0; text-align: center;
  vertical-align: bottom }
.matrix span { writing-mode: vertical-rl; rotate: 180deg }
.matrix td { padding: .4rem .65rem; border: 1px solid white; text-align: center;
  --depth: calc((var(--v) - var(--palest)) / (var(--darkest) - var(--palest) + .001));
  background: hsl(207 70% calc(97% - 36% * var(--depth))) }
.matrix .own { outline: 1px solid var(--ink); outline-offset: -2px; font-weight: 700 }

.pictures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr));
  gap: 1.25rem }
figure { margin: 0 }
img { display: block; width: 100%; border-radius: 4px }
figcaption { margin-top: .3rem; color: var(--muted); font-size: .85rem }

@media print {
  body { padding: 0; zoom: .8 }
  article, figure, tr, details, svg { break-inside: avoid }
  h2, section > p, .legend { break-after: avoid }
  details::details-content { content-visibility: visible }
  .scroll, details .scroll { max-height: none; overflow: visible }
  .matrix { zoom: min(1, 15 / var(--cameras)) }
}
"""
)
