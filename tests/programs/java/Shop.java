package shop;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

class Counted {
    volatile long hits;
}

class Counters extends Counted {
    volatile long misses, evictions;
}

/** Each counter has a line to itself, wherever the object lies. */
class Padded {
    volatile long sent;
    long a, b, c, d, e, f, g;
    volatile long received;
}

class Stats {
    final AtomicLong requests = new AtomicLong();
    final AtomicLongArray slots = new AtomicLongArray(32);
}

/**
 * Shop MILLISECONDS SCENE... runs each scene on two threads, one scene after another. Fields come
 * in threes, so that the middle one shares a line with a neighbour wherever the object lies.
 */
public class Shop {
    static final int BATCH = 2000;
    static long secret = Long.parseLong("5ec2e75ec2e75ec2", 16);

    static volatile int produced, consumed, dropped;
    static volatile Counters counters = new Counters();
    static final Padded padded = new Padded();
    static volatile String scene = "idle";
    static Stats stats = new Stats();

    static void hit(Counters current) {
        for (int i = 0; i < BATCH; i++) {
            current.hits++;
            current.evictions++;
        }
    }

    static void miss(Counters current) {
        for (int i = 0; i < BATCH; i++) {
            current.misses++;
        }
    }

    static void statics(int side) {
        for (int i = 0; i < BATCH; i++) {
            if (side == 0) {
                produced++;
                dropped++;
            } else {
                consumed++;
            }
        }
    }

    static void elements(int side) {
        for (int i = 0; i < BATCH; i++) {
            stats.slots.incrementAndGet(16 + side + (i & 2));
        }
    }

    static void total(int side) {
        // Loaded once, since the reference may lie in the line of the value.
        AtomicLong requests = stats.requests;
        for (int i = 0; i < BATCH; i++) {
            requests.incrementAndGet();
        }
    }

    static void apart(int side) {
        for (int i = 0; i < BATCH; i++) {
            if (side == 0) {
                padded.sent++;
            } else {
                padded.received++;
            }
        }
    }

    static void step(String scene, int side) {
        switch (scene) {
            case "fields":
                if (side == 0) {
                    hit(counters);
                } else {
                    miss(counters);
                }
                break;
            case "statics":
                statics(side);
                break;
            case "elements":
                elements(side);
                break;
            case "total":
                total(side);
                break;
            case "apart":
                apart(side);
                break;
            default:
                LockSupport.parkNanos(10_000_000);
        }
    }

    /** Replaces the object, and has the collector move the others. */
    static void disturb() {
        Counters fresh = new Counters();
        fresh.hits = fresh.misses = fresh.evictions = secret;
        counters = fresh;
        System.gc();
    }

    /** The scheduler may otherwise leave both threads on one CPU. -Dcpus=A,B names the two. */
    static void pin(int side) {
        try {
            String tid = Files.readSymbolicLink(Path.of("/proc/thread-self")).toFile().getName();
            String cpu = System.getProperty("cpus", "0,1").split(",")[side];
            new ProcessBuilder("taskset", "-pc", cpu, tid).start().waitFor();
        } catch (IOException | InterruptedException cause) {
            throw new IllegalStateException(cause);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        CountDownLatch pinned = new CountDownLatch(2);
        for (int number = 0; number < 2; number++) {
            int side = number;
            Thread thread = new Thread(() -> {
                pin(side);
                pinned.countDown();
                while (true) {
                    step(scene, side);
                }
            });
            thread.setDaemon(true);
            thread.start();
        }
        pinned.await();
        System.out.println("started");
        for (int i = 1; i < arguments.length; i++) {
            scene = arguments[i];
            for (int left = Integer.parseInt(arguments[0]); left > 0; left -= 100) {
                Thread.sleep(100);
                if (scene.equals("fields")) {
                    disturb();
                }
            }
        }
    }
}
