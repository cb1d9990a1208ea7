analyzer_sources += files(
)
