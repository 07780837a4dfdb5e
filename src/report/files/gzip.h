#pragma once

#include <memory>

#include "report/files/sink.h"

struct z_stream_s;

namespace clrprobe {

class GzipSink : public Sink {
 public:
  explicit GzipSink(Sink& out);
  ~GzipSink() override;

  void finish();

 private:
  void consume(std::string_view chunk) override;
  void deflate_into_output(std::string_view chunk, int flush_mode);

  Sink& out_;
  std::unique_ptr<z_stream_s> stream_;
};

// Of what a GzipSink wrote.
std::string gunzipped(std::string_view compressed);

}  // namespace clrprobe
