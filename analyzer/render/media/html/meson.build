analyzer_sources += files(
  'charts.c',
  'flame.c',
  'markup.c',
  'page.c',
  'sweep_svg.c',
  'timeline.c',
)

# page.css becomes the string KP_PAGE_CSS, and so on.
strings = {}
foreach file : ['charts.js', 'flame.js', 'page.css', 'page.js', 'timeline.js']
  text = fs.read(file)
  foreach escape : string_escapes
    text = text.replace(escape[0], escape[1])
  endforeach
  strings += {'KP_' + file.underscorify().to_upper(): '"' + text + '"'}
endforeach
configure_file(output: 'assets.h', configuration: strings)
