#pragma once

#include "analyzer/render/sheet.h"

/* Fits the sheet to the page, and loses no figure of a column that is not KP_EXTRA. */
void kp_print_table(struct kp_page *page, const struct kp_sheet *sheet);
