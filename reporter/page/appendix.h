/*
 * What follows the findings on an HTML page: the leading rows of the function view, the cache
 * lines, the memory breakdowns and the grouped hists. No other format shows it.
 */
#ifndef REPORTER_PAGE_APPENDIX_H
#define REPORTER_PAGE_APPENDIX_H

#include "reporter/hunt/findings.h"
#include "reporter/model/document.h"

/* What it reads in any profile, and the further tables for one recording. */
struct profile_needs appendix_needs(bool double_lines);
uint64_t appendix_tables_if_single(bool double_lines);

/* Leaves out each part for which the profile has no data. The findings outlive the document. */
MUST_CHECK bool appendix_add(struct document *document, struct section *parent,
                             const struct findings *findings, struct error *error);

#endif
