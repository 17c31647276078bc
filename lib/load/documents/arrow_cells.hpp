#pragma once

#include <arrow/type_fwd.h>

#include "load/documents/layout.hpp"

namespace mechgraph {

/// A record with the schema's field names, and the name of its type as each value. Refuses a name that is there twice.
Json record_like(const arrow::Schema& schema, std::string_view where);

/// The names that `datasets` has recorded for the numbers in a ClassLabel column. None for any other field.
std::vector<std::string> class_names(const arrow::Schema& schema, const FieldPath& field);

/// A field's column. A row whose parent is null is null in it.
std::shared_ptr<arrow::Array> column_at(const arrow::RecordBatch& batch, const FieldPath& field);

/// A cell's bytes, unless it is null or of another type than a string.
std::optional<std::string_view> string_cell(const arrow::Array& column, Index row);
/// Whether a string is valid UTF-8, and within the limit of a cell.
bool is_valid_cell(std::string_view text);

/// Refuses a cell that is past the limits, or has text that is not UTF-8.
Json cell_as_json(const arrow::Array& column, Index row, std::string_view where);

}  // namespace mechgraph
