#include "load/documents/row_groups.hpp"

#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <set>

#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

/// The limit on all that the readers hold at once: a batch of Arrow, or Parquet's pages and the rows made from them.
constexpr Index max_unpacked_bytes = Index{1} << 31;
constexpr Index batch_bytes = Index{1} << 20;
constexpr Index max_batch_rows = 1024;

/// Never destroyed: Arrow's own threads may free a buffer after its file is closed, and even as the program ends.
arrow::MemoryPool* capped_pool() {
  static auto* const pool = new arrow::CappedMemoryPool(arrow::system_memory_pool(), max_unpacked_bytes);
  return pool;
}

class LibraryFile : public RowGroups {
 public:
  LibraryFile(const Path& path, std::string_view format)
      : path_(path), format_(format), file_(checked(arrow::io::ReadableFile::Open(path, capped_pool()))) {}

 protected:
  void check(const arrow::Status& status) const {
    if (status.ok()) return;
    const std::string cause =
        shortened(escape_invalid_bytes(status.message().substr(0, status.message().find('\n'))), 300);
    if (status.IsOutOfMemory() || status.IsCapacityError() || cause.find("Out of memory") != std::string::npos) {
      bad_input(
          "{}: a batch of its rows takes more than 2 GiB, or than the memory that is left ({}). Save it in smaller row "
          "groups or batches",
          path_.string(), cause);
    }
    bad_input("{} is damaged, truncated or not {} ({}). Copy or download it again", path_.string(), format_, cause);
  }

  template <typename T>
  T checked(arrow::Result<T> result) const {
    check(result.status());
    return std::move(result).ValueUnsafe();
  }

  Path path_;
  std::string_view format_;
  std::shared_ptr<arrow::io::ReadableFile> file_;
};

class ParquetGroups : public LibraryFile {
 public:
  explicit ParquetGroups(const Path& path) : LibraryFile(path, "Parquet") {
    parquet::ReaderProperties pages(capped_pool());
    // Without these two settings, a whole row group is read into memory.
    pages.enable_buffered_stream();
    parquet::ArrowReaderProperties batches(/*use_threads=*/false);
    batches.set_pre_buffer(false);
    pages.set_buffer_size(batch_bytes);
    pages.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(file_, pages));
    reader_ = checked(builder.memory_pool(capped_pool())->properties(batches)->Build());
    check(reader_->GetSchema(&schema_));
  }

  const arrow::Schema& schema() const override { return *schema_; }

  std::vector<Group> groups() const override {
    std::vector<Group> all(reader_->num_row_groups());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = group_of(static_cast<int>(i));
    return all;
  }

  void select(const std::vector<FieldPath>& fields) override {
    for (const FieldPath& field : fields) add_columns(reader_->manifest().schema_fields, field);
  }

  void start(Index group) override {
    batches_.reset();
    const auto [bytes, rows] = group_of(static_cast<int>(group));
    reader_->set_batch_size(std::clamp<Index>(batch_bytes / (bytes / std::max<Index>(rows, 1) + 1), 1, max_batch_rows));
    batches_ = checked(reader_->GetRecordBatchReader({static_cast<int>(group)}, {columns_.begin(), columns_.end()}));
  }

  std::shared_ptr<arrow::RecordBatch> next_batch() override { return checked(batches_->Next()); }

 private:
  /// Adds the columns at `path` below these fields, or with an empty path all of their columns.
  void add_columns(const std::vector<parquet::arrow::SchemaField>& fields, std::span<const std::string> path) {
    for (const parquet::arrow::SchemaField& field : fields) {
      if (!path.empty() && field.field->name() != path.front()) continue;
      if (field.is_leaf()) columns_.insert(field.column_index);
      add_columns(field.children, path.empty() ? path : path.subspan(1));
    }
  }

  Group group_of(int number) const {
    Group group{0};
    check([&] {
      BEGIN_PARQUET_CATCH_EXCEPTIONS
      const auto metadata = reader_->parquet_reader()->metadata()->RowGroup(number);
      group.rows = metadata->num_rows();
      for (const int column : columns_) {
        group.bytes += std::clamp<Index>(metadata->ColumnChunk(column)->total_uncompressed_size(), 0, Index{1} << 40);
      }
      return arrow::Status::OK();
      END_PARQUET_CATCH_EXCEPTIONS
    }());
    return group;
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<arrow::Schema> schema_;
  std::set<int> columns_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

class ArrowGroups : public LibraryFile {
 public:
  ArrowGroups(const Path& path, bool is_stream) : LibraryFile(path, "Arrow"), is_stream_(is_stream) {
    options_.memory_pool = capped_pool();
    options_.use_threads = false;
    reopen();
    schema_ = is_stream ? stream_->schema() : indexed_->schema();
  }

  const arrow::Schema& schema() const override { return *schema_; }

  std::vector<Group> groups() const override {
    const Index count = is_stream_ ? 1 : indexed_->num_record_batches();
    return std::vector(count, Group{checked(file_->GetSize()) / std::max<Index>(count, 1)});
  }

  void select(const std::vector<FieldPath>& fields) override {
    std::set<int> columns;
    for (const FieldPath& field : fields) columns.insert(schema_->GetFieldIndex(field.front()));
    options_.included_fields.assign(columns.begin(), columns.end());
    reopen();
  }

  void start(Index group) override {
    if (is_stream_) reopen();
    unread_ = group;
  }

  std::shared_ptr<arrow::RecordBatch> next_batch() override {
    std::shared_ptr<arrow::RecordBatch> batch;
    if (is_stream_) batch = checked(stream_->Next());
    if (!is_stream_ && unread_ >= 0)
      batch = checked(indexed_->ReadRecordBatch(static_cast<int>(std::exchange(unread_, -1))));
    // Arrow's reader trusts the file's offsets, so they are checked here.
    if (batch) check(batch->ValidateFull());
    return batch;
  }

 private:
  void reopen() {
    check(file_->Seek(0));
    if (is_stream_) {
      stream_ = checked(arrow::ipc::RecordBatchStreamReader::Open(file_, options_));
    } else {
      indexed_ = checked(arrow::ipc::RecordBatchFileReader::Open(file_, options_));
    }
  }

  bool is_stream_;
  arrow::ipc::IpcReadOptions options_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::ipc::RecordBatchStreamReader> stream_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> indexed_;
  Index unread_ = -1;
};

}  // namespace

std::unique_ptr<RowGroups> RowGroups::open(const Path& path, ColumnarFormat format) {
  if (format == ColumnarFormat::parquet) return std::make_unique<ParquetGroups>(path);
  return std::make_unique<ArrowGroups>(path, format == ColumnarFormat::arrow_stream);
}

}  // namespace mechgraph
