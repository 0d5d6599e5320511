"""The reports' Jinja template. It is in a module because `flwr run` bundles no .html file."""

TEMPLATE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ title }} · parkfed</title>
<style>{{ style }}</style>
</head>
<body>
<header>
  <p class="brand">parkfed</p>
  <h1>{{ title }}</h1>
  <p>{{ subtitle }}</p>
</header>
<main>
<div class="cards">
{% for card in cards %}
  <article>
    <h2>{{ card.label }}</h2>
    <strong>{{ card.headline }}</strong>
    <p>{{ card.detail }}</p>
  </article>
{% endfor %}
</div>
{% for section in sections %}
<section>
  <h2>{{ section.title }}</h2>
  <p>{{ section.lead }}</p>

  {% if section.legend %}
  <ul class="legend">
    {% for curve in section.legend %}
    {% set pen = "pen-%d" % curve.pen.number %}
    <li class="{{ pen }}" tabindex="0">{{ curve.pen.swatch() }}{{ curve.name }}
      <style>
        section:has(li.{{ pen }}:is(:hover, :focus)) .curve { opacity: var(--shown, .12) }
        section:has(li.{{ pen }}:is(:hover, :focus)) .{{ pen }} { --shown: 1 }
      </style>
    </li>
    {% endfor %}
  </ul>
  {% endif %}

  <div class="exhibits">
  {{ section.charts | join }}
  {% if section.table %}
  {% set table = section.table %}
  <div class="scroll"><table class="list">
    <thead><tr>
      {% for name in table.header %}
      <th{{ " class=text" if loop.index <= table.text_columns }}>{{ name }}</th>
      {% endfor %}
    </tr></thead>
    {% for row in table.rows %}
    <tr>
      {% for cell in row %}
      <td{{ " class=text" if loop.index <= table.text_columns }}>{{ cell }}</td>
      {% endfor %}
    </tr>
    {% endfor %}
  </table></div>
  {% endif %}
  </div>

  {% if section.heatmap %}
  {% set heatmap = section.heatmap %}
  {% for matrix in heatmap.matrices %}
  <details{{ " open" if loop.first }}>
    <summary>{{ matrix.strategy }}</summary>
    <div class="scroll"><table class="matrix" style="--cameras: {{ matrix.rows | length }};
        --palest: {{ heatmap.palest }}; --darkest: {{ heatmap.darkest }}">
      <thead><tr>
        <td></td>{% for camera in matrix.rows %}<th><span>{{ camera }}</span></th>{% endfor %}
      </tr></thead>
      {% for owner, row in matrix.rows.items() %}
      {% set own = loop.index0 %}
      <tr><th>{{ owner }}</th>
        {%- for value in row %}
          {%- if value is none %}<td>-</td>
          {%- else %}{% set shown = "%.2f" % value -%}
          <td style="--v:{{ shown }}"{% if loop.index0 == own %} class="own"{% endif %}>
            {{- shown }}</td>
          {%- endif %}
        {%- endfor %}
      </tr>
      {% endfor %}
    </table></div>
  </details>
  {% endfor %}
  {% endif %}

  {% if section.pictures %}
  <div class="pictures">
    {% for caption, source in section.pictures %}
    <figure>
      <img src="{{ source }}" alt="Boxes on a test frame of {{ caption }}">
      <figcaption>{{ caption }}</figcaption>
    </figure>
    {% endfor %}
  </div>
  {% endif %}
</section>
{% endfor %}
</main>
</body>
</html>
"""
