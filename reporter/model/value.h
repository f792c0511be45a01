/*
 * The content of one cell or fact. A value carries its own type, and each renderer decides how
 * that type looks. Values are small, are passed by copy, and borrow whatever they point to, which
 * must outlive their document: see document_printf and document_list.
 */
#ifndef REPORTER_MODEL_VALUE_H
#define REPORTER_MODEL_VALUE_H

#include "common/util/basics.h"
#include "common/util/buffer.h"

enum value_kind {
    VALUE_ABSENT,  /* does not apply: blank, and JSON leaves its key out */
    VALUE_UNKNOWN, /* applies but is not known: "-", and null in JSON */
    VALUE_TEXT,    /* untrusted: renderers escape it */
    VALUE_BOOL,    /* yes or no; true or false */
    VALUE_COUNT,
    VALUE_INTEGER,
    VALUE_ADDRESS, /* 0x1f, a string in JSON */
    VALUE_REAL,    /* people see `decimals` places; JSON and CSV get it unrounded */
    VALUE_PERCENT, /* a real from 0 to 100, which people see with a % sign */
    VALUE_LIST,    /* people see the items joined by ", " */
    VALUE_OBJECT,  /* people see "key: value, ..." */
    VALUE_SHOWN,   /* people see `shown->text`; JSON, CSV and sorting use `shown->value` */
};

struct value {
    uint8_t kind;
    uint8_t decimals;
    uint32_t length; /* of a list or an object */
    union {
        const char *text;
        bool truth;
        uint64_t count; /* and an address */
        int64_t integer;
        double real;
        const struct value *items;
        const struct member *members;
        const struct shown_value *shown;
    };
};

struct member {
    const char *key;
    struct value value;
};

struct shown_value {
    struct value value;
    const char *text;
    const char *link; /* where a page leads from it, as for a table's row; or NULL */
};

static inline struct value value_absent(void)
{
    return (struct value){.kind = VALUE_ABSENT};
}

static inline struct value value_unknown(void)
{
    return (struct value){.kind = VALUE_UNKNOWN};
}

/* NULL is unknown. */
static inline struct value value_text(const char *text)
{
    return (struct value){.kind = text ? VALUE_TEXT : VALUE_UNKNOWN, .text = text};
}

static inline struct value value_bool(bool truth)
{
    return (struct value){.kind = VALUE_BOOL, .truth = truth};
}

static inline struct value value_count(uint64_t count)
{
    return (struct value){.kind = VALUE_COUNT, .count = count};
}

/* For a count or a text that is 0 or empty only where it is not known. */
static inline struct value value_known_count(uint64_t count)
{
    return count > 0 ? value_count(count) : value_unknown();
}

static inline struct value value_known_text(const char *text)
{
    return value_text(*text ? text : NULL);
}

static inline struct value value_integer(int64_t integer)
{
    return (struct value){.kind = VALUE_INTEGER, .integer = integer};
}

static inline struct value value_address(uint64_t address)
{
    return (struct value){.kind = VALUE_ADDRESS, .count = address};
}

static inline struct value value_empty_list(void)
{
    return (struct value){.kind = VALUE_LIST};
}

/* An infinity or a NaN is unknown. */
static inline struct value value_real(double real, uint8_t decimals)
{
    uint8_t kind = __builtin_isfinite(real) ? VALUE_REAL : VALUE_UNKNOWN;

    return (struct value){.kind = kind, .decimals = decimals, .real = real};
}

static inline struct value value_percent(double percent, uint8_t decimals)
{
    uint8_t kind = __builtin_isfinite(percent) ? VALUE_PERCENT : VALUE_UNKNOWN;

    return (struct value){.kind = kind, .decimals = decimals, .real = percent};
}

/* 100 x part / whole, and 0 if the whole is 0, as in perf. */
static inline struct value value_share(double part, double whole, uint8_t decimals)
{
    return value_percent(whole > 0 ? 100.0 * part / whole : 0, decimals);
}

/* What JSON, CSV and sorting use. */
static inline struct value value_underlying(struct value value)
{
    return value.kind == VALUE_SHOWN ? value.shown->value : value;
}

/* False if it is not a number of any kind. */
bool value_as_number(struct value value, double *number);

/* Appends the value as people see it: valid UTF-8 that is safe on a terminal. */
void value_append_display(struct buffer *out, struct value value);

/* Appends a finite real for programs: up to 15 significant digits, valid in JSON. */
void value_append_real(struct buffer *out, double real);

#endif
