#include "load/documents/arrow_cells.hpp"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/utf8.h>

#include "base/strings.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

constexpr int max_cell_depth = 32;
/// A value takes 16 bytes once it is read.
constexpr Index max_cell_values = max_record_bytes / 16;

template <typename Derived>
const Derived& as(const arrow::Array& array) {
  return static_cast<const Derived&>(array);
}

Json record_with(const arrow::FieldVector& fields, int depth, std::string_view where) {
  Json record = Json::object();
  for (const std::shared_ptr<arrow::Field>& field : fields) {
    if (record.contains(field->name())) bad_input("{} has two columns named \"{}\". Rename one", where, field->name());
    const bool has_fields = field->type()->id() == arrow::Type::STRUCT && depth < max_cell_depth;
    record[field->name()] =
        has_fields ? record_with(field->type()->fields(), depth + 1, where) : Json(field->type()->name());
  }
  return record;
}

/// None for a column of another type.
std::optional<Json> number_cell(const arrow::Array& column, Index row) {
  switch (column.type_id()) {
    case arrow::Type::BOOL:
      return as<arrow::BooleanArray>(column).Value(row);
    case arrow::Type::INT8:
      return as<arrow::Int8Array>(column).Value(row);
    case arrow::Type::INT16:
      return as<arrow::Int16Array>(column).Value(row);
    case arrow::Type::INT32:
      return as<arrow::Int32Array>(column).Value(row);
    case arrow::Type::INT64:
      return as<arrow::Int64Array>(column).Value(row);
    case arrow::Type::UINT8:
      return as<arrow::UInt8Array>(column).Value(row);
    case arrow::Type::UINT16:
      return as<arrow::UInt16Array>(column).Value(row);
    case arrow::Type::UINT32:
      return as<arrow::UInt32Array>(column).Value(row);
    case arrow::Type::UINT64:
      return as<arrow::UInt64Array>(column).Value(row);
    case arrow::Type::FLOAT:
      return as<arrow::FloatArray>(column).Value(row);
    case arrow::Type::DOUBLE:
      return as<arrow::DoubleArray>(column).Value(row);
    default:
      return std::nullopt;
  }
}

/// A date, a time or a decimal. As in pandas's CSV, a time has no zeros for its fraction, and midnight is left out.
Json printed_cell(const arrow::Array& column, Index row) {
  const arrow::Result<std::shared_ptr<arrow::Scalar>> scalar = column.GetScalar(row);
  if (!scalar.ok()) fail("{}", scalar.status().message());
  std::string text = (*scalar)->ToString();
  if (arrow::is_decimal(column.type_id())) return text;
  if (const std::size_t dot = text.find('.'); dot != std::string::npos) {
    const std::size_t end = std::min(text.find('Z'), text.size());
    if (std::min(text.find_first_not_of('0', dot + 1), text.size()) == end) text.erase(dot, end - dot);
  }
  return text.ends_with(" 00:00:00") ? text.substr(0, text.rfind(' ')) : text;
}

class CellReader {
 public:
  explicit CellReader(std::string_view where) : where_(where) {}

  Json read(const arrow::Array& column, Index row, int depth) {
    if (depth > max_cell_depth)
      bad_input("{}: a cell may be nested {} levels deep. Flatten it", where_, max_cell_depth);
    if (column.IsNull(row)) return {};
    if (std::optional<Json> number = number_cell(column, row)) return std::move(*number);
    if (const std::optional<std::string_view> text = string_cell(column, row)) return string_of(*text);
    switch (column.type_id()) {
      case arrow::Type::LIST:
        return list_of(as<arrow::ListArray>(column), row, depth);
      case arrow::Type::LARGE_LIST:
        return list_of(as<arrow::LargeListArray>(column), row, depth);
      case arrow::Type::FIXED_SIZE_LIST:
        return list_of(as<arrow::FixedSizeListArray>(column), row, depth);
      case arrow::Type::LIST_VIEW:
        return list_of(as<arrow::ListViewArray>(column), row, depth);
      case arrow::Type::LARGE_LIST_VIEW:
        return list_of(as<arrow::LargeListViewArray>(column), row, depth);
      case arrow::Type::STRUCT:
        return object_of(as<arrow::StructArray>(column), row, depth);
      case arrow::Type::DICTIONARY: {
        const auto& codes = as<arrow::DictionaryArray>(column);
        return read(*codes.dictionary(), codes.GetValueIndex(row), depth + 1);
      }
      case arrow::Type::EXTENSION:
        return extension_of(as<arrow::ExtensionArray>(column), row, depth);
      case arrow::Type::DATE32:
      case arrow::Type::DATE64:
      case arrow::Type::TIMESTAMP:
      case arrow::Type::TIME32:
      case arrow::Type::TIME64:
      case arrow::Type::DECIMAL128:
      case arrow::Type::DECIMAL256:
        return printed_cell(column, row);
      // Another type does no harm within a message. As a document or a label, this object is refused.
      default:
        return {{"type", column.type()->name()}};
    }
  }

 private:
  Json string_of(std::string_view text) {
    bytes_ += std::ssize(text);
    if (bytes_ > max_record_bytes)
      bad_input("{}: a cell may have {} bytes. Cut it into several rows", where_, with_commas(max_record_bytes));
    if (!is_valid_cell(text)) bad_input("{}: the text is not UTF-8. Decode it, and save it as a string", where_);
    return text;
  }

  template <typename List>
  Json list_of(const List& lists, Index row, int depth) {
    const Index length = lists.value_length(row);
    values_ += length;
    if (values_ > max_cell_values)
      bad_input("{}: a cell may have {} values. Cut it into several rows", where_, with_commas(max_cell_values));
    Json::array_t items;
    items.reserve(length);
    for (Index i = 0; i < length; ++i) items.push_back(read(*lists.values(), lists.value_offset(row) + i, depth + 1));
    return items;
  }

  Json object_of(const arrow::StructArray& structs, Index row, int depth) {
    Json object = Json::object();
    for (int i = 0; i < structs.num_fields(); ++i)
      object[structs.type()->field(i)->name()] = read(*structs.field(i), row, depth + 1);
    return object;
  }

  /// `datasets` stores messages whose keys vary as JSON text.
  Json extension_of(const arrow::ExtensionArray& column, Index row, int depth) {
    Json stored = read(*column.storage(), row, depth + 1);
    const bool is_json = column.extension_type()->extension_name() == "arrow.json" && stored.is_string();
    return is_json ? parse_json(stored.get_ref<const std::string&>(), where_) : stored;
  }

  std::string_view where_;
  Index bytes_ = 0;
  Index values_ = 0;
};

}  // namespace

Json record_like(const arrow::Schema& schema, std::string_view where) {
  return record_with(schema.fields(), 0, where);
}

std::vector<std::string> class_names(const arrow::Schema& schema, const FieldPath& field) {
  if (!schema.metadata()) return {};
  const Json metadata = Json::parse(schema.metadata()->Get("huggingface").ValueOr(""), nullptr, false);
  FieldPath path{"info", "features"};
  path.insert(path.end(), field.begin(), field.end());
  path.emplace_back("names");
  const Json* names = &metadata;
  for (const std::string& key : path) {
    if (!names->contains(key)) return {};
    names = &names->at(key);
  }
  if (!names->is_array() || !std::ranges::all_of(*names, &Json::is_string)) return {};
  return names->get<std::vector<std::string>>();
}

std::shared_ptr<arrow::Array> column_at(const arrow::RecordBatch& batch, const FieldPath& field) {
  std::shared_ptr<arrow::Array> column = batch.GetColumnByName(field.front());
  for (const std::string& name : std::span(field).subspan(1)) {
    const auto& parent = as<arrow::StructArray>(*column);
    auto child = parent.GetFlattenedField(parent.struct_type()->GetFieldIndex(name), arrow::system_memory_pool());
    if (!child.ok()) fail("{}", child.status().message());
    column = *child;
  }
  return column;
}

std::optional<std::string_view> string_cell(const arrow::Array& column, Index row) {
  if (column.IsNull(row)) return std::nullopt;
  switch (column.type_id()) {
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return as<arrow::BinaryArray>(column).GetView(row);
    case arrow::Type::LARGE_STRING:
    case arrow::Type::LARGE_BINARY:
      return as<arrow::LargeBinaryArray>(column).GetView(row);
    case arrow::Type::STRING_VIEW:
    case arrow::Type::BINARY_VIEW:
      return as<arrow::BinaryViewArray>(column).GetView(row);
    default:
      return std::nullopt;
  }
}

bool is_valid_cell(std::string_view text) {
  arrow::util::InitializeUTF8();
  return std::ssize(text) <= max_record_bytes && arrow::util::ValidateUTF8(text);
}

Json cell_as_json(const arrow::Array& column, Index row, std::string_view where) {
  return CellReader(where).read(column, row, 0);
}

}  // namespace mechgraph
