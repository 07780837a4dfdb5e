#include "report/files/gzip.h"

#include <zlib.h>

#include <array>
#include <new>

#include "base/bytes.h"

namespace clrprobe {

static constexpr int gzip_window_bits = MAX_WBITS + 16;

std::string gunzipped(std::string_view compressed) {
  // The file ends with its content's length.
  std::string content(load<uint32_t>(as_bytes(compressed), compressed.size() - sizeof(uint32_t)).value_or(0),
                      '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(compressed.data())),
                  .avail_in = static_cast<uInt>(compressed.size()),
                  .next_out = reinterpret_cast<Bytef*>(content.data()),
                  .avail_out = static_cast<uInt>(content.size())};
  const bool is_whole =
      inflateInit2(&stream, gzip_window_bits) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  if (!is_whole) throw std::bad_alloc();
  return content;
}

GzipSink::GzipSink(Sink& out) : out_(out), stream_(std::make_unique<z_stream>()) {
  constexpr int memory_level = 8;
  if (deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED, gzip_window_bits, memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

GzipSink::~GzipSink() {
  deflateEnd(stream_.get());
}

void GzipSink::finish() {
  flush();
  deflate_into_output({}, Z_FINISH);
}

void GzipSink::consume(std::string_view chunk) {
  deflate_into_output(chunk, Z_NO_FLUSH);
}

void GzipSink::deflate_into_output(std::string_view chunk, int flush_mode) {
  stream_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(chunk.data()));
  stream_->avail_in = chunk.size();
  std::array<char, 16384> compressed;
  do {
    stream_->next_out = reinterpret_cast<Bytef*>(compressed.data());
    stream_->avail_out = compressed.size();
    deflate(stream_.get(), flush_mode);
    out_.write({compressed.data(), compressed.size() - stream_->avail_out});
  } while (stream_->avail_out == 0);
}

}  // namespace clrprobe
